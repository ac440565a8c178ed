{{/*
Names are fixed. A cluster needs one installation, and `check`, `doctor` and the command that
switches it off in an emergency all find it by that name.
*/}}

{{- define "gpu-preflight.labels" -}}
app.kubernetes.io/name: gpu-preflight
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "gpu-preflight.selector" -}}
app.kubernetes.io/name: gpu-preflight
app.kubernetes.io/component: webhook
{{- end }}

{{- define "gpu-preflight.exporterSelector" -}}
app.kubernetes.io/name: gpu-preflight
app.kubernetes.io/component: exporter
{{- end }}

{{- define "gpu-preflight.metadata" -}}
name: gpu-preflight
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "gpu-preflight.labels" . | nindent 2 }}
{{- end }}

{{- define "gpu-preflight.image" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- end }}

{{/* What the webhook's, the exporter's and the test's pods have in common. */}}
{{- define "gpu-preflight.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with .Values.runAsUser }}
  runAsUser: {{ int64 . }}
  runAsGroup: {{ int64 . }}
  {{- end }}
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "gpu-preflight.container" -}}
{{ include "gpu-preflight.image" . }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/*
A binding of a role to a ServiceAccount of the release, or to other subjects.
Takes root, name, role, and account or subjects; namespace for a RoleBinding; annotations.
*/}}
{{- define "gpu-preflight.binding" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "gpu-preflight.rbacMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .role | default .name }}
subjects:
  {{- if .subjects }}
  {{- toYaml .subjects | nindent 2 }}
  {{- else }}
  - kind: ServiceAccount
    name: {{ .account }}
    namespace: {{ .root.Release.Namespace | quote }}
  {{- end }}
{{- end }}

{{/* The roles and bindings for one table of reads in files/tables.yaml. Takes table as well. */}}
{{- define "gpu-preflight.reads" -}}
{{- $reads := get (.root.Files.Get "files/tables.yaml" | fromYaml) .table }}
---
{{ include "gpu-preflight.role" . }}
rules:
  {{- toYaml $reads.cluster | nindent 2 }}
---
{{ include "gpu-preflight.binding" . }}
{{- range $namespace, $rules := $reads.namespaces }}
{{- $local := merge (dict "namespace" $namespace) $ }}
---
{{ include "gpu-preflight.role" $local }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
{{ include "gpu-preflight.binding" $local }}
{{- end }}
{{- end }}

{{/* The start of a role, up to its rules. Takes the same. */}}
{{- define "gpu-preflight.role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{ include "gpu-preflight.rbacMetadata" . }}
{{- end }}

{{- define "gpu-preflight.rbacMetadata" -}}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "gpu-preflight.labels" .root | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
