"""`report`: why pods are Pending, on the same fit as the webhook."""
