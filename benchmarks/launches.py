"""Validating launches from one practice LMS on loopback, beside pylti1p3."""

import argparse
import logging
import time
from collections.abc import Callable
from typing import Any

import requests
from pylti1p3.message_launch import MessageLaunch
from pylti1p3.tool_config import ToolConfDict

from lti_grader.demo.lms import Launch, Role, running
from lti_grader.demo.lms.claims import id_token
from lti_grader.lti.launch import validate_launch
from lti_grader.lti.platform import Registration

TARGET = 2


class Stock(MessageLaunch[Any, Any, Any, Any]):
    """pylti1p3's checks of the token. Like ours, it is spared the store of states and nonces."""

    def __init__(self, configuration: ToolConfDict, token: str) -> None:
        super().__init__(None, configuration, session_service=self, cookie_service=self)
        self.token = token

    def _get_request_param(self, key: str) -> str:
        return self.token

    def check(self) -> None:
        self.set_auto_validation(False).validate_jwt_format().validate_registration()
        self.validate_jwt_signature().validate_deployment().validate_message()


def seconds_each(check: Callable[[str], object], tokens: list[str]) -> float:
    started = time.perf_counter()
    for token in tokens:
        check(token)
    return (time.perf_counter() - started) / len(tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    count = parser.parse_args().count
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with running("moodle") as lms:
        tool, course = lms.add_tool("http://localhost"), lms.add_course()
        link, details = lms.add_link(course, maximum=10), lms.details(tool)
        students = [lms.add_user(course, Role.STUDENT) for _ in range(count)]
        tokens = [id_token(lms, Launch(student, course, tool, link), "nonce") for student in students]
        deployments = (details.pop("deployment_id"),)
        ours = Registration(**details, deployment_ids=deployments)
        theirs: Any = {
            "client_id": ours.client_id,
            "auth_login_url": ours.auth_url,
            "auth_token_url": ours.token_url,
            "key_set_url": ours.jwks_url,
            "deployment_ids": list(deployments),
        }
        peers = {
            "pylti1p3": ToolConfDict({ours.issuer: [theirs]}),
            "pylti1p3, key set in memory": ToolConfDict(
                {ours.issuer: [theirs | {"key_set": requests.get(ours.jwks_url).json()}]}
            ),
        }
        own = seconds_each(lambda token: validate_launch(ours, token, "nonce"), tokens)
        print(f"lti-grader: {own * 1000:.2f} ms a launch")
        for name, configuration in peers.items():
            peer = seconds_each(lambda token, of=configuration: Stock(of, token).check(), tokens)
            print(f"{name}: {peer * 1000:.2f} ms, {peer / own:.1f}x ours (target {TARGET}x)")


if __name__ == "__main__":
    main()
