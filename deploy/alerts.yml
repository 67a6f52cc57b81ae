# Prometheus rules for the failures that would otherwise be silent. Scrape /metrics of every role, at its `health`
# address.
groups:
  - name: plangate
    rules:
      - alert: PlangateApplyUnfinished
        # The first sees an apply that still runs. The second also sees one at Atlantis, or one whose worker is gone.
        expr: >-
          max(plangate_apply_running_seconds) > 3600
          or sum(increase(plangate_notices_total{kind="overdue"}[1h])) > 0
        labels:
          severity: page
        annotations:
          summary: An apply has not finished after an hour. Its pull request says so.
      - alert: PlangateReminderSent
        expr: sum(increase(plangate_notices_total{kind="remind"}[1h])) > 0
        labels:
          severity: ticket
        annotations:
          summary: A pull request has waited too long for an engineer.
      - alert: PlangateFixCapReached
        expr: sum(increase(plangate_notices_total{kind="cap"}[1h])) > 0
        labels:
          severity: ticket
        annotations:
          summary: The agent has used up its fixes on a pull request.
      - alert: PlangateWorkflowFailed
        expr: sum(increase(plangate_workflow_failures_total[15m]) + increase(plangate_given_up_total[15m])) > 0
        labels:
          severity: page
        annotations:
          summary: A workflow failed, or gave up on a step. The log has the cause.
      - alert: PlangateRoleDown
        expr: >-
          max by (role) (plangate_ready) == 0
          or (max by (role) (max_over_time(plangate_ready[1d])) unless max by (role) (plangate_ready))
        for: 5m
        labels:
          severity: page
        annotations:
          summary: No {{ $labels.role }} worker is running and reaching Temporal.
