"""Serves lti-consumer-xblock's own views and models, with the little of Open edX that they call stubbed.

It runs in that package's environment, not ours: ``python open_edx_host.py PORT TOOL_URL DATABASE``.
"""

import sys
from types import SimpleNamespace
from unittest import mock
from wsgiref.simple_server import make_server

import django
from django.conf import settings

port, tool_url, database = sys.argv[1:]
url = f"http://127.0.0.1:{port}"
COURSE = "course-v1:Sample+CS1+2027"
BLOCK = "block-v1:Sample+CS1+2027+type@lti_consumer+block@loops"
ROLES = {1: "instructor", 2: "student", 3: "student"}

settings.configure(
    SECRET_KEY="for one test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "config_models", "lti_consumer"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    STATIC_URL="/static/",
    USE_TZ=True,
    DEBUG_PROPAGATE_EXCEPTIONS=True,
    LMS_ROOT_URL=url,
    PLATFORM_NAME="Open edX",
    USAGE_ID_PATTERN=r"(?P<usage_id>[^/]+)",
)
django.setup()


def serve():
    from django.core.handlers.wsgi import WSGIRequest
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponseRedirect, JsonResponse
    from django.urls import include, path
    from lti_consumer import api
    from lti_consumer.data import Lti1p3LaunchData
    from lti_consumer.models import LtiAgsScore, LtiConfiguration
    from lti_consumer.plugin import compat, views

    block = SimpleNamespace(
        weight=10,
        display_name="Loops",
        has_score=False,
        context_id=COURSE,
        lti_1p3_passport_id=None,
        scope_ids=SimpleNamespace(usage_id=BLOCK),
    )
    stubs = {
        "load_enough_xblock": lambda _: block,
        "load_block_as_user": lambda _: block,
        "user_has_studio_write_access": lambda *_: True,
        "save_xblock": lambda _: None,
        "get_event_tracker": lambda: None,
        "nrps_pii_disallowed": lambda: True,
        "merge_course_forum_roles": lambda *_: None,
        "get_course_members": lambda _: {
            id: {"id": id, "external_id": f"user-{id}", "roles": [role]} for id, role in ROLES.items()
        },
    }
    mock.patch.multiple(compat, **stubs).start()
    views.LtiNrpsContextMembershipViewSet.attach_external_user_ids = lambda *_: None
    WSGIRequest.user = None

    call_command("migrate", verbosity=0)
    configuration = LtiConfiguration.objects.create(
        location=BLOCK,
        version=LtiConfiguration.LTI_1P3,
        config_store=LtiConfiguration.CONFIG_ON_DB,
        lti_1p3_oidc_url=f"{tool_url}/lti/login",
        lti_1p3_launch_url=f"{tool_url}/lti/launch",
        lti_advantage_ags_mode=LtiConfiguration.LTI_ADVANTAGE_AGS_DECLARATIVE,
        lti_advantage_deep_linking_enabled=True,
        lti_advantage_deep_linking_launch_url=f"{tool_url}/lti/launch",
        lti_advantage_enable_nrps=True,
    )
    configuration.get_or_create_lti_1p3_passport()
    passport = configuration.lti_1p3_passport
    passport.lti_1p3_tool_keyset_url = f"{tool_url}/.well-known/jwks.json"
    passport.save()

    def details(_):
        base = f"{url}/api/lti_consumer/v1"
        return JsonResponse(
            {
                "issuer": url,
                "client_id": configuration.lti_1p3_client_id,
                "auth_url": f"{base}/launch/",
                "token_url": f"{base}/token/{passport.passport_id}",
                "jwks_url": f"{base}/public_keysets/{passport.passport_id}",
            }
        )

    def start(request, user):
        data = Lti1p3LaunchData(
            f"user-{user}", ROLES[user], configuration.config_id, BLOCK, context_id=COURSE
        )
        chosen = configuration.ltidlcontentitem_set.first()
        return HttpResponseRedirect(
            api.get_lti_1p3_launch_start_url(data, "choose" in request.GET, chosen and chosen.id)
        )

    def scores(_):
        return JsonResponse(
            {one.user_id: one.score_given / one.score_maximum for one in LtiAgsScore.objects.all()}
        )

    urlpatterns.extend([path("details", details), path("start/<int:user>", start), path("scores", scores)])
    urlpatterns.append(path("api/", include("lti_consumer.plugin.urls")))
    server = make_server("127.0.0.1", int(port), get_wsgi_application())
    print("listening", flush=True)
    server.serve_forever()


urlpatterns = []
serve()
