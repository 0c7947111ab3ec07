"""A search, step by step, in the user's terms."""

import math
from functools import cache

from deduce.forest.reader import Reader
from deduce.forest.result import Step
from deduce.provers.common.chart import Action, Event
from deduce.rules.clauses import Item, label_of, span_of
from deduce.search.priorities import NATS_IN_A_BIT


def steps_of(reader: Reader) -> list[Step]:
    """A push that replaces a waiting entry is followed by the loss of that entry's proof."""
    plan, text = reader.system.plan, cache(reader.text)
    names = {clause.number: clause.name for clause in plan.dynamic.clauses}
    waiting: dict[Item, Event] = {}
    steps = []

    def add(action: Action, event: Event, origin: Event) -> None:
        steps.append(
            Step(
                action=action.name.lower(),
                item=text(event.item),
                label=reader.name(label_of(event.item, plan.relations)),
                span=span_of(event.item, plan.relations, reader.sentence.length),
                cost=0.0 - event.score / NATS_IN_A_BIT,
                priority=None if action is Action.LOSE or not math.isfinite(event.priority) else event.priority + 0.0,
                rule=names[origin.clause],
                factors=tuple(map(text, origin.factors)),
            )
        )

    for event in reader.chart.events:
        add(event.action, event, event if event.clause else waiting.pop(event.item))
        if event.action is Action.PUSH:
            if old := waiting.get(event.item):
                add(Action.LOSE, old, old)
            waiting[event.item] = event
    return steps
