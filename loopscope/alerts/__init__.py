"""What a person should hear about: the rules, what people do about an alert, and delivery."""
