"""`[anti_drift.otlp]`."""

from antidrift.config.base import Table

OTLP_KEY = "anti_drift.otlp"


class Otlp(Table, frozen=True):
    enabled: bool = False
    endpoint: str = ""
    include_text: bool = False

    def __post_init__(self) -> None:
        if self.endpoint and not self.endpoint.startswith(("http://", "https://")):
            raise ValueError("endpoint must begin with http:// or https://")

    def get_trust_requirements(self) -> dict[str, str]:
        if self == Otlp():
            return {}
        # `accepted.json` stores this sentence, so a change to its wording revokes the user's acceptance.
        condition = "" if self.enabled else "where ANTIDRIFT_OTLP=1, "
        destination = self.endpoint or "the endpoint that the OTEL_* variables name"
        payload = "WITH prompts, paths, commands and errors" if self.include_text else "without text"
        return {OTLP_KEY: f"{condition}send to {destination}, {payload}"}
