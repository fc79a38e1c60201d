"""No sidecar and no broker runs here. A test looks at the rows that would be published."""

from django.db import transaction
from django.test import TestCase

from shop.models import Event, place_order


class PlaceOrderTests(TestCase):
    def test_an_order_has_its_event(self) -> None:
        place_order("7", "Zoë")
        event = Event.objects.get()
        self.assertEqual(event.key, "7")
        self.assertEqual(event.payload, {"id": "7", "customer": "Zoë"})

    def test_a_rollback_takes_the_event_back(self) -> None:
        with transaction.atomic():
            place_order("7", "Zoë")
            transaction.set_rollback(True)
        self.assertFalse(Event.objects.exists())

    def test_any_payload_is_read_back_as_it_was_written(self) -> None:
        payloads = [{"a": [1, None]}, [1, 2], "text", "12", 12, True]
        Event.objects.bulk_create(Event(key="k", payload=payload) for payload in payloads)
        stored = Event.objects.order_by("id").values_list("payload", flat=True)
        self.assertEqual(list(stored), payloads)
