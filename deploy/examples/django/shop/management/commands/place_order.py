from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from shop.models import place_order


class Command(BaseCommand):
    help = "Stores an order and its event in one transaction."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id")
        parser.add_argument("customer")

    def handle(self, *args: Any, **options: Any) -> None:
        place_order(options["id"], options["customer"])
