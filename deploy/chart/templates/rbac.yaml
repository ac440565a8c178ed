apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gpu-preflight.metadata" . | nindent 2 }}
{{- include "gpu-preflight.reads" (dict "root" . "name" "gpu-preflight-reader" "table" "reads" "account" "gpu-preflight") }}
{{- if dig "events" true .Values.config }}
{{- $events := dict "root" . "name" "gpu-preflight-events" "account" "gpu-preflight" }}
---
{{ include "gpu-preflight.role" $events }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
{{ include "gpu-preflight.binding" $events }}
{{- end }}
