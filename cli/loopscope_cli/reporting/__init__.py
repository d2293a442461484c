"""Reports, comparisons and alerts in a terminal. All is drawn from the API's JSON, so the base install can do it."""
