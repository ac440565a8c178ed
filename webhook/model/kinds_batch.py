"""Rows of the table of kinds: training, data processing and pipelines."""

from msgspec.structs import replace

from webhook.model.kind import ANYTHING, Amount, Kind, Pods, RuntimeRef

_APP_WRAPPER = Kind(
    "workload.codeflare.dev",
    "AppWrapper",
    (Pods(each="spec.components.*", object="template"),),
    suspend="spec.suspend",
    managed_by="spec.managedBy",
    pod_labels=("workload.codeflare.dev/appwrapper",),
    create_only=True,
)

# `trainjob` gives each replicated job with its patches, its resources and its number of pods.
_TRAINER_PODS = Pods(
    "template.spec.template", each="spec.template.spec.replicatedJobs.*", replicas="pods"
)
_TRAINING_RUNTIME = Kind(
    "trainer.kubeflow.org",
    "TrainingRuntime",
    (replace(_TRAINER_PODS, adds=ANYTHING),),
    sizing="trainjob",
    is_template=True,
)
_TRAIN_JOB = Kind(
    "trainer.kubeflow.org",
    "TrainJob",
    (_TRAINER_PODS,),
    suspend="spec.suspend",
    managed_by="spec.managedBy",
    sizing="trainjob",
    runtime=RuntimeRef(
        "spec.runtimeRef.name", ("ClusterTrainingRuntime",), kind="spec.runtimeRef.kind"
    ),
    create_only=True,
)

_SPARK = "sparkoperator.k8s.io"


def _spark(role: str, when: str, replicas: str = "", least_replicas: int = 0) -> Pods:
    cores = ("cores", f"/spec.sparkConf[spark.kubernetes.{role}.request.cores]", "coreRequest")
    return Pods(
        "template",
        each=f"spec.{role}",
        when=when,
        replicas=replicas,
        least_replicas=least_replicas,
        placement=".",
        node_selector=("template.spec.nodeSelector", "/spec.nodeSelector", "nodeSelector"),
        scheduler_name="/spec.batchScheduler",
        metadata=".",
        sidecars="sidecars.*",
        init_containers="initContainers.*",
        container=(f"spark-kubernetes-{role}", "*"),
        amounts=(
            Amount(each="gpu", name="name", count="quantity"),
            Amount("cpu", count=cores, side="requests"),
            Amount("memory", count="memory", side="requests", unit="jvm"),
            Amount("memory", count="memoryOverhead", side="requests", unit="jvm"),
        ),
        adds=ANYTHING,  # from `sparkConf`
    )


_SPARK_APPLICATION = Kind(
    _SPARK,
    "SparkApplication",
    (
        _spark("driver", "not /spec.mode=client and not /spec.mode=in-cluster-client"),
        _spark("executor", "not /spec.dynamicAllocation.enabled", "instances"),
        _spark(
            "executor", "/spec.dynamicAllocation.enabled", "/spec.dynamicAllocation.minExecutors", 1
        ),
    ),
    suspend="spec.suspend",
    pod_labels=(f"{_SPARK}/app-name",),
)
_SCHEDULED_SPARK_APPLICATION = Kind(
    _SPARK,
    "ScheduledSparkApplication",
    (Pods(object="spec.template", kind=f"{_SPARK}/SparkApplication"),),
    suspend="spec.suspend",
    pod_labels=(f"{_SPARK}/scheduled-app-name",),
)

# `workflow` gives each template with its defaults, its `caller`, and whether it `mayNotRun`.
_WORKFLOW_TEMPLATE = Kind(
    "argoproj.io",
    "WorkflowTemplate",
    (
        Pods(
            each="spec.templates.*",
            optional="mayNotRun",
            placement=("/spec", "caller", "."),
            containers=("containerSet.containers.*", "sidecars.*"),
            init_containers="initContainers.*",
            container="main",
            resources=("container.resources", "script.resources"),
            patches=("/spec.podSpecPatch", "podSpecPatch"),
            metadata=("/spec.podMetadata", "metadata"),
            adds=("selectors", "tolerations", "requests"),  # from the controller's defaults
        ),
    ),
    sizing="workflow",
    takes_turns=True,
    is_template=True,
    placeholders=("{{",),
)
_WORKFLOW = replace(
    _WORKFLOW_TEMPLATE,
    kind="Workflow",
    is_template=False,
    suspend="spec.suspend",
    # A backup that is restored creates finished workflows.
    stopped=("spec.shutdown", "status.finishedAt"),
    pod_labels=("workflows.argoproj.io/workflow",),
    create_only=True,
)
_CRON_WORKFLOW = Kind(
    "argoproj.io",
    "CronWorkflow",
    (Pods(object="spec.workflowSpec", kind="argoproj.io/Workflow"),),
    suspend="spec.suspend",
)

# `resources`, the overrides and `taskPodTemplate` are v1beta1's names.
_TEKTON_RESOURCES = ("resources", "computeResources")
_STEPS = Pods(
    when="not computeResources.limits and not computeResources.requests",
    placement=(
        "/spec.podTemplate",
        "/spec.taskRunTemplate.podTemplate",
        "taskPodTemplate",
        "podTemplate",
    ),
    containers=("taskSpec.steps.*", "stepSpecs.*", "stepOverrides.*"),
    container_defaults="taskSpec.stepTemplate",
    sidecars=("taskSpec.sidecars.*", "sidecarSpecs.*", "sidecarOverrides.*"),
    resources_key=_TEKTON_RESOURCES,
    adds=ANYTHING,
)
# A run's own resources replace those of all its steps.
_WHOLE_TASK = replace(
    _STEPS,
    when=("computeResources.limits", "computeResources.requests"),
    containers="",
    resources="computeResources",
)


def _tekton(kind: str, each: tuple[str, ...], optional: tuple[str, ...] = ()) -> Kind:
    pods = tuple(replace(row, each=each, optional=optional) for row in (_STEPS, _WHOLE_TASK))
    return Kind("tekton.dev", kind, pods, takes_turns=True, placeholders=("$(",))


_TASK_RUN = replace(
    _tekton("TaskRun", ("spec",)),
    stopped="spec.status",
    pod_labels=("tekton.dev/taskRun",),
    create_only=True,
)
_PIPELINE_RUN = replace(
    _tekton(
        "PipelineRun",
        ("spec.pipelineSpec.tasks.*", "spec.pipelineSpec.finally.*", "spec.taskRunSpecs.*"),
        optional=(
            *("when", "matrix", "/spec.pipelineRef"),
            "/spec.pipelineSpec.tasks.*.when",  # A task is skipped if one that it needs is.
            *("taskRef.apiVersion", "pipelineRef", "pipelineSpec"),  # These may make no pod.
        ),
    ),
    stopped="spec.status",
    pod_labels=("tekton.dev/pipelineRun",),
    create_only=True,
)
_TASK = replace(
    _tekton("Task", ()),
    pods=(
        Pods(
            each="spec",
            containers="steps.*",
            container_defaults="stepTemplate",
            sidecars="sidecars.*",
            resources_key=_TEKTON_RESOURCES,
            adds=ANYTHING,
        ),
    ),
    is_template=True,
)

KINDS = (
    _APP_WRAPPER,
    _TRAIN_JOB,
    _TRAINING_RUNTIME,
    replace(_TRAINING_RUNTIME, kind="ClusterTrainingRuntime", scope="Cluster"),
    _SCHEDULED_SPARK_APPLICATION,
    _SPARK_APPLICATION,
    _CRON_WORKFLOW,
    _WORKFLOW,
    _WORKFLOW_TEMPLATE,
    replace(_WORKFLOW_TEMPLATE, kind="ClusterWorkflowTemplate", scope="Cluster"),
    _PIPELINE_RUN,
    _TASK_RUN,
    replace(_tekton("Pipeline", ("spec.tasks.*", "spec.finally.*")), is_template=True),
    _TASK,
)
