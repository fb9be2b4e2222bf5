"""The forms and confirmations of the Extensions tab."""
