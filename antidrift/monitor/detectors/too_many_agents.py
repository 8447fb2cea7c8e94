"""Reports more working agents than `max_concurrent_agents`."""

from antidrift.monitor import signals, team
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import Detection
from antidrift.util.text import format_list

_KEY = "too many agents"

DETECTOR = Detector("too_many_agents")


@DETECTOR.subscribe(signals.AgentsChanged)
def check_agent_count(context: MonitorContext, signal: signals.AgentsChanged) -> Updates:
    limit = context.config.anti_drift.max_concurrent_agents
    if len(context.state.agents) <= limit and _KEY not in context.state.alerts:
        return
    working_agents = team.list_working_agents(context, context.now)
    if len(working_agents) <= limit:
        yield Resolve(_KEY)
        return
    labels = [team.format_agent_label(context.state, agent.key) for agent in working_agents]
    detection = Detection(
        kind="too_many_agents",
        summary=f"{len(working_agents)} agents are working at once; the limit is {limit}",
        evidence=[format_list(labels, 20)],
        advice=["Start no more until some have finished."],
        user_advice="Stop an agent, or raise the limit in .agents/config.toml.",
        audience=sorted({agent.identity.parent_key for agent in working_agents}),
        is_public=True,
    )
    yield Report(_KEY, detection)
