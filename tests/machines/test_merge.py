import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from webhook.machines.catalogue import TABLE, read_table
from webhook.machines.merge import main


def ec2(name, vcpus, **devices):
    return {
        "InstanceType": name,
        "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
        "VCpuInfo": {"DefaultVCpus": vcpus},
        "MemoryInfo": {"SizeInMiB": 1024},
        **devices,
    }


A10G = {"Name": "A10G", "Manufacturer": "NVIDIA", "Count": 1, "MemoryInfo": {"SizeInMiB": 24576}}
TRAINIUM = {"Name": "Trainium3", "Count": 2, "CoreInfo": {"Count": 8}}
SAVED = {
    "aws": {
        "InstanceTypes": [
            ec2("m5.large", 2),
            ec2("g5.xlarge", 2, GpuInfo={"Gpus": [A10G]}),
            ec2("trn3.4xlarge", 16, NeuronInfo={"NeuronDevices": [TRAINIUM]}),
        ]
    },
    "gcp": [
        {"name": "e2-small", "guestCpus": 2, "memoryMb": 2048},
        {
            "name": "a5-highgpu-8g",
            "guestCpus": 256,
            "memoryMb": 4096,
            "accelerators": [{"guestAcceleratorCount": 8, "guestAcceleratorType": "nvidia-r200"}],
        },
    ],
    "azure": [
        {
            "name": "Standard_ND128isr_GB200_v6",
            "resourceType": "virtualMachines",
            "capabilities": [
                {"name": k, "value": v}
                for k, v in (("vCPUs", "128"), ("MemoryGB", "900"), ("GPUs", "4"))
            ],
        }
    ],
}


@pytest.fixture
def merge(tmp_path):
    table = shutil.copy(TABLE, tmp_path / "machines.csv")

    def run(*saved, encoding="utf-8"):
        paths = [tmp_path / f"{i}.json" for i in range(len(saved))]
        for path, content in zip(paths, saved, strict=True):
            path.write_text(json.dumps(content), encoding)
        return CliRunner().invoke(main, [*map(str, paths), "--table", str(table)]), table

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_new_types_are_added_and_no_row_shrinks(merge, encoding):
    done, table = merge(*SAVED.values(), encoding=encoding)
    assert done.output == "4 rows added, 1 raised\n"
    rows = read_table(table)
    g5 = next(row for row in rows if row.type == "g5.xlarge")
    assert (g5.vcpus, g5.memory_per_device_mib) == (4, 24576)
    assert [(r.family, r.resource, r.count, r.model_label) for r in rows[-4:]] == [
        ("trn3", "aws.amazon.com/neuron", 2, "trainium3"),
        ("trn3", "aws.amazon.com/neuroncore", 16, "trainium3"),
        ("a5", "nvidia.com/gpu", 8, "nvidia-r200"),
        ("NDisr_v6", "nvidia.com/gpu", 4, "GB200"),
    ]


def test_merging_nothing_changes_nothing(merge):
    assert merge([])[1].read_text() == Path(TABLE).read_text()


def test_another_file_is_named_and_the_table_is_left_alone(merge):
    done, table = merge(SAVED["aws"], {"Reservations": []})
    assert "1.json is no usable list of machine types: it lacks 'InstanceTypes'" in done.output
    assert (done.exit_code, table.read_text()) == (1, Path(TABLE).read_text())


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ([{"name": "vm-1", "status": "RUNNING"}], "it lacks 'guestCpus'"),
        ([SAVED["azure"][0] | {"name": "Basic_N1"}], "the family of Basic_N1 can't be told"),
        (
            {
                "InstanceTypes": [
                    SAVED["aws"]["InstanceTypes"][0] | {"InferenceAcceleratorInfo": {}}
                ]
            },
            "has no NeuronInfo",
        ),
    ],
)
def test_no_machine_is_dropped_in_silence(merge, saved, cause):
    done, _ = merge(saved)
    assert (done.exit_code, cause in done.output) == (1, True)
