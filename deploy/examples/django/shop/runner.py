"""Django leaves unmanaged tables out of its test database, so this runner has pgcrier add them."""

import os
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from django.apps import apps
from django.db import connections
from django.db.models.signals import post_migrate
from django.test.runner import DiscoverRunner

PGCRIER_SETTINGS = Path(__file__).resolve().parents[2] / "shop.yaml"
LIBPQ_NAMES = {"NAME": "dbname", "HOST": "host", "PORT": "port", "USER": "user"}


def create_outbox(using: str, **kwargs: Any) -> None:
    database = connections[using].settings_dict
    given = {name: database[key] for key, name in LIBPQ_NAMES.items() if database[key]}
    url = "postgresql://?" + urlencode(given, quote_via=quote)
    # The password stays off the command line, which other users can see.
    password = {"PGPASSWORD": database["PASSWORD"]} if database["PASSWORD"] else {}
    subprocess.run(
        ["pgcrier", "migrate", "--config", PGCRIER_SETTINGS, "--database-url", url],
        env=os.environ | password,
        check=True,
    )


class OutboxRunner(DiscoverRunner):
    def setup_databases(self, **kwargs: Any) -> Any:
        # The signal comes before the database is cloned for --parallel.
        post_migrate.connect(create_outbox, sender=apps.get_app_config("shop"))
        return super().setup_databases(**kwargs)
