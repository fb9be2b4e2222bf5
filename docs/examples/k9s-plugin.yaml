# Add this to ~/.config/k9s/plugins.yaml. Shift-U on a Subscription opens its review.
plugins:
  kubyl-review:
    shortCut: Shift-U
    description: Review upgrade
    scopes: [subscriptions]
    command: kubyl-tui
    args: [--context, $CONTEXT, --namespace, $NAMESPACE, --review, $NAME]
