"""A survey of a command's target."""

from webhook.cli.output.progress import with_progress
from webhook.cli.target import Target
from webhook.decode.activity import PODS
from webhook.diagnosis.survey import Survey
from webhook.files.saved import SavedCluster


def home_of(target: Target) -> str:
    """The user's own namespace. A restricted user's snapshot has just that one's pods."""
    if isinstance(target.reader, SavedCluster):
        return target.reader.header.partial.get(PODS.name, target.namespace)
    return target.namespace


def lack_of_pods(target: Target) -> str:
    """Saved nodes alone don't show that their devices are idle."""
    reader = target.reader
    is_lacking = isinstance(reader, SavedCluster) and reader.omits(PODS)
    return "the saved cluster holds no Pod" if is_lacking else ""


def survey_of(target: Target, namespace: str = "", pod: str = "") -> Survey:
    survey = Survey(
        with_progress(target.reader),
        target.config,
        target.now,
        namespace=namespace,
        home=home_of(target),
        pod=pod,
    )
    if lack := lack_of_pods(target):
        survey.access.gaps[PODS] = lack
    return survey
