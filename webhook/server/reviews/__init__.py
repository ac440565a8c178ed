"""From an AdmissionReview to its answer, its log line and its Events."""
