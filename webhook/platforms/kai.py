"""The KAI scheduler."""

from webhook.platforms.base import Platform


class Kai(Platform):
    name = "KAI"
    schedulers = ("kai-scheduler",)


PLATFORM = Kai()
