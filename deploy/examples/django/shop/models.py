from typing import Any

from django.db import models, transaction


class PlainJSONField(models.JSONField):
    """A JSONField for a column of type json.

    Django expects jsonb, which it has the driver return as text. The driver parses json itself,
    and JSONField then fails on the result. So this field selects its column as text.
    """

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        return f"({sql})::text", params


class Event(models.Model):
    """A row of the outbox. The columns that are left out have defaults."""

    id = models.BigAutoField(primary_key=True)
    key = models.TextField()
    payload = PlainJSONField()

    class Meta:
        managed = False  # pgcrier creates and migrates the table.
        db_table = "outbox"


class Order(models.Model):
    id = models.TextField(primary_key=True)
    customer = models.TextField()

    class Meta:
        db_table = "orders"


@transaction.atomic
def place_order(order_id: str, customer: str) -> None:
    # The order comes first: its lock makes the writers of one key take turns.
    Order.objects.create(id=order_id, customer=customer)
    Event.objects.create(key=order_id, payload={"id": order_id, "customer": customer})
