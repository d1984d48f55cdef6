# SPDX-License-Identifier: GPL-2.0-or-later
"""A Django project with a quick view and a slow one."""
import time

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path


def quick_view(_request):
    return HttpResponse("took 0")


def slow_view(_request):
    started, until, total = time.monotonic_ns(), time.thread_time() + 0.1, 0
    while time.thread_time() < until:
        for number in range(5000):
            total += number * number
    return HttpResponse(f"took {time.monotonic_ns() - started}")


urlpatterns = [path("quick", quick_view), path("slow", slow_view)]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["localhost"], SECRET_KEY="for a test",
                   MIDDLEWARE=["django.middleware.common.CommonMiddleware"])
application = get_wsgi_application()
