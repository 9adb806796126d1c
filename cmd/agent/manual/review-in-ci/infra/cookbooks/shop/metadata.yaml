name: shop
version: 0.1.0
attribute_schema:
  port: {type: int, description: The port that the shop listens on.}
