"""Serving the app with gunicorn."""

import gc
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from sqlalchemy.orm import configure_mappers

from lti_grader.services.site import Site
from lti_grader.web.app import create_app

STUDENTS_PAGES = ("base", "course", "macros/", "assignments/base", "work/")


class Server(BaseApplication):
    def __init__(self, site: Site, host: str, port: int, processes: int) -> None:
        self.site = site
        self.options: dict[str, Any] = {
            "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            "workers": processes,
            "worker_class": "gthread",
            "threads": 8,
            "preload_app": True,
            "control_socket_disable": True,
            "graceful_timeout": 20,
            "timeout": 120,
            # Longer than a proxy keeps an idle connection, or an upload could meet one that is just closing.
            "keepalive": 130,
            "worker_connections": 500,
            # Logins carry the platform's hints in the query, and Canvas's are long.
            "limit_request_line": 8190,
            "loglevel": "warning",
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        app = create_app(self.site)
        # Otherwise each process would compile them while its first visitors wait.
        for name in app.jinja_env.list_templates(filter_func=lambda name: name.startswith(STUDENTS_PAGES)):
            app.jinja_env.get_template(name)
        configure_mappers()
        # Connections must not cross the fork.
        self.site.database.engine.dispose()
        # A full collection would walk every imported module, and stall a request for 100 ms.
        gc.freeze()
        # A large class's table is tens of thousands of rows, which the default would scan again and again.
        gc.set_threshold(50_000)
        return app
