"""`report`: why accelerator pods are Pending."""

import sys
from importlib import import_module

import click

from webhook.cli.target import cluster_options, open_target


@click.command("report", short_help="Say why accelerator pods are Pending.")
@click.argument("pod", required=False)
@click.option("-n", "--namespace", metavar="NAME", help="Instead of the context's namespace.")
@click.option("-A", "--all-namespaces", is_flag=True, help="Report on every namespace.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["text", "json", "html"]),
    default="text",
    help="The format.",
)
@cluster_options
def command(
    pod: str | None, namespace: str | None, all_namespaces: bool, output: str, **where: str | None
) -> None:
    """Say why accelerator pods are Pending, who holds the devices, and what to do.

    Only reads, and needs no webhook. Exits 0; 1 if anything is stuck; 2 for no cluster or an
    unknown pod.

    \b
    Examples:
      gpu-preflight report -n research train-0
      gpu-preflight report -A -o html > report.html
    """
    from webhook.cli.surveying import home_of, survey_of
    from webhook.diagnosis.pending.report import report

    if all_namespaces and (pod or namespace):
        raise click.UsageError("-A covers every namespace, so it takes no POD and no -n")
    target = open_target(**where)
    name = (pod or "").removeprefix("pod/").removeprefix("pods/")
    scope = "" if all_namespaces else namespace or home_of(target)
    result = report(survey_of(target, scope, name), name)
    import_module(f"webhook.cli.output.report_{output}").render(result)
    sys.exit(int(result.is_stuck))
