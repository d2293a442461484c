"""[[webhooks]] and [alerts]: who hears of what."""

from loopscope.config.values import Section


class WebhookConfig(Section):
    url: str


class AlertsConfig(Section):
    pass
