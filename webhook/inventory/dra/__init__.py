"""Whether a node's DRA devices could serve a pod's claims."""
