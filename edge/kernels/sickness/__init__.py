"""From virtual motion and self-reports to risk, alerts and mitigation."""
