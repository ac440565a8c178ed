{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "gpu-preflight.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpu-preflight
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      # Verifying would blind Prometheus just when the certificate is what is wrong.
      tlsConfig:
        insecureSkipVerify: true
    {{- if (.Values.exporter).enabled }}
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Or the pods' namespace would give way to the exporter's own.
      honorLabels: true
    {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "gpu-preflight.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
  {{- if (.Values.exporter).enabled }}
  {{- $groups = concat $groups (.Files.Get "files/exporter-alerts.yaml" | fromYaml).groups }}
  {{- end }}
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "gpu-preflight.rbacMetadata" (dict "root" . "name" "gpu-preflight-dashboard" "namespace" .Release.Namespace) }}
    {{- with .Values.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  gpu-preflight.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
