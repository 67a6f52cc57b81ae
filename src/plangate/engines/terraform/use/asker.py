"""The process that makes the calls. It reads a `Job`, and writes a line for each `Reply`.

It is a process of its own because botocore reads the environment, which differs for each stack and each provider
configuration, and because a call that hangs can then be cut off.
"""

import math
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from string import Template
from typing import Any

import msgspec

from plangate.engines.terraform.use.aws_session import AwsSession, code_of, reason_for
from plangate.engines.terraform.use.calls import Request, Sign
from plangate.engines.terraform.use.extraction import search
from plangate.engines.terraform.use.messages import Connection, Job, Question, Reply, Sighting

AT_ONCE = 32
MOST_PAGES = 20


class TooLong(Exception):
    """A list goes on past the pages that are read."""


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    children = []
    for connection, questions in job.work:
        if child := os.fork():
            children.append(child)
            continue
        try:
            signal.alarm(math.ceil(job.seconds))  # in case plangate is killed before it can end us
            _ask_all(connection, questions)
        finally:
            os._exit(0)
    for child in children:
        os.waitpid(child, 0)
    os._exit(0)


def _ask_all(connection: Connection, questions: list[Question]) -> None:
    os.environ.clear()
    os.environ.update(connection.env)
    aws = AwsSession(connection, AT_ONCE)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        signed_in = pool.submit(aws.sign_in)
        aws.load({question.call.service for question in questions})
        for question in questions:
            pool.submit(_answer, aws, signed_in, question)


def _answer(aws: AwsSession, signed_in: Future[None], question: Question) -> None:
    error = ""
    if failure := signed_in.exception():
        error = reason_for(failure, "STS")
    else:
        try:
            _ask(aws, question)
        except TooLong:
            error = f"{question.call.call} has more than {MOST_PAGES} pages"
        except Exception as failure:
            error = "" if code_of(failure) in question.call.none_if else reason_for(failure, question.call.call)
    _send(Reply(number=question.number, is_end=True, error=error))


def _ask(aws: AwsSession, question: Question) -> None:
    call = question.call

    def ask_with(values: dict[str, str]) -> None:
        for page in _pages(aws, call, question.region, values):
            signs = zip(call.signs, question.removed, strict=True)
            _send(Reply(number=question.number, sightings=[_seen(sign, page, values, gone) for sign, gone in signs]))

    if call.for_each is None:
        ask_with(question.values)
        return
    pages = _pages(aws, call.for_each, question.region, question.values)
    listed = [question.values | {"each": one} for page in pages for one in search(call.for_each.find, page)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(ask_with, listed))


def _pages(aws: AwsSession, request: Request, region: str, values: dict[str, str]) -> Iterator[Any]:
    pages = aws.pages(request.call, region, _filled(request.parameters, values))
    for number, page in enumerate(pages, 1):
        yield page
        if request.first_page:
            return
        if number > MOST_PAGES:
            raise TooLong


def _seen(sign: Sign, page: Any, values: dict[str, str], removed: frozenset[str]) -> list[Sighting]:
    quoted = {name: value.replace("'", "\\'") for name, value in values.items()}
    found = msgspec.convert(search(_filled(sign.find, quoted), page), list[Sighting])
    if not sign.private:
        return found
    found = [one for one in found if removed.isdisjoint(one.ids)]
    return [Sighting(count=len(found), when=max((one.when for one in found if one.when), default=None))]


def _filled(value: Any, values: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _filled(inner, values) for name, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, values) for inner in value]
    return Template(value).substitute(values) if isinstance(value, str) else value


def _send(reply: Reply) -> None:
    os.write(sys.stdout.fileno(), msgspec.json.encode(reply) + b"\n")  # one write, since others append to this file


if __name__ == "__main__":
    main()
