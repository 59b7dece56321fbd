"""The demo's tasks, and the trouble that some of them are in when it opens."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple


class Trouble(Enum):
    BLOCKED = auto()
    SLOW = auto()
    ROLLING_BACK = auto()
    FAILS = auto()


class Role(NamedTuple):
    name: str
    interval: int | None
    unit: str | None
    usual_seconds: float
    sql: str
    statement: str
    # Its latest slot was this many seconds before the demo opened, and that run has the trouble.
    ago: int = 0
    trouble: Trouble | None = None
    error: tuple[int, str] = (0, "")
    parameters: str | None = None
    repeatable_on_error: bool = True
    active: bool = True
    # Further fields of its definition.
    more: Mapping[str, Any] = {}
    # The attempt at which its trouble is over, if it ever is.
    mended_at_attempt: int | None = None


BLOCKER_STATEMENT = "UPDATE dbo.[Order Details] SET Quantity = 12 WHERE OrderID = 10248"

ROLES = (
    Role("Send queued mail", 10, "S", 2.5, "EXEC mail.SendQueued @batch = 200",
         "UPDATE TOP (200) mail.Outbox SET SentAt = SYSDATETIME() WHERE SentAt IS NULL", ago=1),
    Role("Expire sessions", 30, "S", 0.2, "DELETE web.Sessions WHERE ExpiresAt < SYSDATETIME()",
         "DELETE web.Sessions WHERE ExpiresAt < SYSDATETIME()", ago=11),
    Role("Sync stock", 1, "N", 24, "EXEC stock.Synchronise @tsksx_parameters, @tsksx_id",
         "MERGE stock.Levels AS l USING #incoming AS i ON i.Sku = l.Sku ...", ago=6,
         parameters='<sync warehouse="Gdańsk" mode="delta"/>'),
    Role("Invoice orders", 10, "N", 41, "EXEC [billing].[InvoiceShipped] @tsksx_id = @tsksx_id",
         "UPDATE d SET Invoiced = 1 FROM dbo.[Order Details] AS d JOIN #shipped ON ...",
         ago=263, trouble=Trouble.BLOCKED),
    Role("Credit limits", 15, "N", 95, "EXEC credit.Recalculate",
         "INSERT credit.Exposure SELECT CustomerID, SUM(Total) FROM dbo.Orders GROUP BY ...",
         ago=612, trouble=Trouble.SLOW),
    Role("Import prices", 20, "N", 52, "EXEC catalog.ImportPrices @tsksx_parameters",
         "INSERT catalog.Prices SELECT Sku, Price FROM staging.Prices",
         ago=1010, trouble=Trouble.FAILS, repeatable_on_error=False,
         error=(2627, "in ImportPrices, line 31: Violation of PRIMARY KEY constraint 'PK_Prices'."),
         parameters='<import supplier="Northwind" currency="EUR"/>'),
    Role("Exchange rates", 5, "N", 7, "EXEC finance.LoadRates",
         "UPDATE finance.Rates SET Mid = Bid / Units", ago=1560, trouble=Trouble.FAILS,
         error=(8134, "in LoadRates, line 12: Divide by zero error encountered.")),
    Role("Archive orders", 1, "H", 310, "EXEC archive.MoveOrders @older_than_days = 730",
         "DELETE o OUTPUT deleted.* INTO archive.Orders FROM dbo.Orders AS o WHERE ...",
         ago=845, trouble=Trouble.ROLLING_BACK),
    Role("Sales summary", 1, "D", 640, "EXEC report.BuildDailySales",
         "INSERT report.DailySales SELECT ...", ago=19000),
    Role("Purge app log", 1, "W", 180, "EXEC app.PurgeLog @keep_days = 90",
         "DELETE TOP (5000) app.Log WHERE At < @cutoff", ago=290000),
    Role("Payroll", 1, "M", 1250, "EXEC hr.ClosePayroll",
         "UPDATE hr.Payslips SET Closed = 1", ago=170000),
    Role("Old CRM export", 6, "H", 75, "EXEC legacy.ExportContacts",
         "INSERT legacy.Contacts SELECT ...", ago=9000, active=False),
    Role("Load web orders", None, None, 210, "EXEC web.LoadOrders",
         "INSERT dbo.Orders SELECT ... FROM web.Baskets",
         more={"cron": "0 2 * * *", "exclusive_group": "orders", "max_seconds": 1800}),
    Role("Update margins", None, None, 65, "EXEC report.UpdateMargins @tsksx_cause_run_id",
         "UPDATE report.Margins SET ...", more={"after_id": 13, "exclusive_group": "orders"}),
    Role("Track parcels", 30, "N", 4, "EXEC shipping.LoadTracking",
         "INSERT shipping.Events SELECT ... FROM staging.Tracking",
         ago=200, trouble=Trouble.FAILS, mended_at_attempt=3,
         error=(1222, "in LoadTracking, line 9: Lock request time out period exceeded."),
         more={"retries": 3, "retry_seconds": 180, "description": "Owner: the warehouse team."}),
)  # fmt: skip
