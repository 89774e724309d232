import rimeid
from django.db import models

from .ids import line_numbers

invoice_numbers = rimeid.OrderNumbers("invoices", prefix="IN")


class Order(models.Model):
    id = models.BigIntegerField(primary_key=True, default=rimeid.next_id, editable=False)
    token = models.UUIDField(default=rimeid.uuid7)
    process = models.IntegerField()


class Invoice(models.Model):
    line = models.BigIntegerField(default=line_numbers.next)
    number = models.CharField(max_length=20, default=invoice_numbers.next)
