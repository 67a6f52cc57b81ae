"""Carries out what a request comes to, on the draft."""

import posixpath
import re

from plangate.agent import catalog
from plangate.agent.embedded.answers import answer, resources_of
from plangate.agent.embedded.intents import Create, Intent, StateQuestion, Update, question, understand
from plangate.agent.embedded.removing import Remove, TearDown
from plangate.agent.embedded.request_text import CannotMeet
from plangate.agent.embedded.things import Thing, things
from plangate.agent.embedded.values import name_variable
from plangate.core.diagnostic import Diagnostic, Failed
from plangate.core.person import Person
from plangate.core.plan import Resource
from plangate.core.reports.run import NOT_MADE
from plangate.hcl.syntax.edits import set_attribute
from plangate.hcl.syntax.render import render
from plangate.models.local import STRONGER, LocalModel
from plangate.pipeline.draft import Draft
from plangate.secrets.masking import own_words
from plangate.views.phrases import some

_PROTECTIONS = ("deletion_protection", "deletion_protection_enabled", "disable_api_termination")


def run(request: str, draft: Draft, person: Person, *, read_only: bool) -> None:
    """Do the whole request. It ends with a plan at the gate, or with an answer."""
    request = draft.secrets.scrub(request)
    entries = catalog.offered(draft)
    existing = things(draft.index, entries)
    model = LocalModel(person)
    try:
        if read_only and not question(request, entries, existing):
            raise CannotMeet("This run is read-only, so it answers questions and proposes nothing.")
        with model:
            intent = understand(request, entries, existing, model)
        if isinstance(intent, StateQuestion):
            draft.run.finish(
                answer=draft.secrets.scrub(answer(intent, draft.engine.state(), draft.index, entries)),
                usage=model.usage,
            )
            return
        notes = _propose(intent, request, draft, person)
    except CannotMeet as declined:
        advice = "" if read_only else f"\nNothing was proposed. {STRONGER}"
        error = own_words("" if read_only else NOT_MADE)
        draft.run.finish(answer=draft.secrets.scrub(f"{declined}{advice}"), error=error, usage=model.usage)
        return
    draft.run.finish(usage=model.usage)
    draft.submit("", notes=notes)


def _propose(intent: Intent, request: str, draft: Draft, person: Person) -> list[str]:
    """Leave a plan in the draft, and return the notes for its card."""
    match intent:
        case Create(entry, values, notes):
            _record(draft, "use_module", module=entry.name, values=values)
            _require_valid(catalog.use(draft, entry, values.get(name_variable(entry), ""), values))
            draft.plan()
            return notes
        case Update(thing, values, notes):
            _record(draft, "edit_module", address=thing.address, values=values)
            file = posixpath.basename(thing.block.file)
            text = draft.editor.read(file)
            for variable, value in values.items():
                text = set_attribute(text, thing.block, variable, render(value))
            _require_valid(draft.write({file: text}))
            draft.plan()
            return notes
        case Remove(fitting):
            thing = fitting[0] if len(fitting) == 1 else _chosen(fitting, person)
            resources = resources_of(thing, draft.engine.state())
            if len(fitting) > 1:  # the person has just typed its name
                draft.confirmed = draft.confirmed.including(thing.address)
            if thing.address not in request:
                _require_one_instance(thing, resources)
            _require_unprotected(resources)
            _record(draft, "remove_resource", address=thing.address)
            if wrong := [diagnostic for diagnostic in draft.remove(thing.address) if diagnostic.severity == "error"]:
                raise CannotMeet(f"Other source still uses {thing.address}. Remove that first.\n{wrong[0]}")
            draft.plan()
        case TearDown():
            _require_unprotected(draft.engine.state().resources)
            _record(draft, "terraform_destroy")
            draft.plan(destroy=True)
    return []


def _record(draft: Draft, name: str, **arguments: object) -> None:
    """Log a step as the tool call that a hosted model would have made."""
    draft.run.record("tool", name=own_words(name), **draft.secrets.mask(arguments))


def _require_valid(diagnostics: list[Diagnostic]) -> None:
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise Failed("The change is not valid", errors, "Correct the request or the source, and ask again.")


def _require_one_instance(thing: Thing, resources: list[Resource]) -> None:
    keyed = (re.match(rf"{re.escape(thing.address)}\[.*?\](?=\.|$)", resource.address) for resource in resources)
    if len(instances := sorted({found[0] for found in keyed if found})) > 1:
        raise CannotMeet(
            f"That could mean any of {some(instances)}. To remove one, edit the block's count or for_each. "
            f'To remove them all, say "remove {thing.address}".'
        )


def _chosen(fitting: list[Thing], person: Person) -> Thing:
    choices = " or ".join(thing.address for thing in fitting)
    reply = (person.answer(f"Which one should be removed: {choices}?") or "").strip()
    chosen = [thing for thing in fitting if reply in (thing.address, thing.name, thing.block.labels[-1])]
    if len(chosen) != 1:
        raise CannotMeet(f'That could mean {choices}. Name one, as in "remove {fitting[0].address}".')
    return chosen[0]


def _require_unprotected(resources: list[Resource]) -> None:
    """Refuse to remove a protected resource. AWS would refuse only once the parts around it are gone."""
    for resource in resources:
        if any(resource.values.get(name) is True for name in _PROTECTIONS):
            owner = ".".join(resource.address.split(".")[:2])
            raise CannotMeet(
                f"{resource.address} has deletion protection, so AWS would refuse to delete it. "
                f'First apply "turn off deletion protection on {owner}", then ask again.'
            )
