"""The host, the user and the password come from libpq's variables."""

import os

INSTALLED_APPS = ["shop"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "shop"),
    }
}
TEST_RUNNER = "shop.runner.OutboxRunner"
