{{- with .Values.viewers }}
{{- $subjects := list }}
{{- range . }}
{{- $subject := . }}
{{- if kindIs "string" . }}
{{- $subject = dict "kind" "Group" "name" . }}
{{- end }}
{{- if ne $subject.kind "ServiceAccount" }}
{{- $subject = merge (dict "apiGroup" "rbac.authorization.k8s.io") $subject }}
{{- end }}
{{- $subjects = append $subjects $subject }}
{{- end }}
{{- include "gpu-preflight.reads" (dict "root" $ "name" "gpu-preflight-viewer" "table" "viewerReads" "subjects" $subjects) }}
{{- end }}
