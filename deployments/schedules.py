"""When the scheduled deployments run, in Shanghai time."""

TIMEZONE = "Asia/Shanghai"

DAILY_CRON = "30 17 * * 1-5"
# After a holiday, a month's last trading day is known to be the last only once the next month's data come.
# So the retrains look again on each of ten mornings. With nothing missing, a run computes nothing.
MONTHLY_CRON = "0 6 1-10 * *"
# A monthly study's first date of the year is the end of January.
YEARLY_CRON = "0 3 1-10 2 *"
