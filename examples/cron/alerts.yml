groups:
  - name: certbudget
    rules:
      - alert: CertificateBudgetLow
        expr: certbudget_tokens_available / certbudget_tokens_capacity < 0.2
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.budget }} has under a fifth of its Let's Encrypt budget left"
      - alert: CertificateBudgetExhausted
        expr: certbudget_verdict{verdict="blocked"} == 1
        labels:
          severity: critical
        annotations:
          summary: Let's Encrypt is refusing a domain or an exact set; run certbudget audit
      - alert: CertificateBudgetUnknown
        expr: certbudget_verdict{verdict="unknown"} == 1 or time() - certbudget_run_timestamp_seconds > 3600
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: certbudget can't read the certificates, or has stopped running
