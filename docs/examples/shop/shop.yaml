source: postgres://shop@127.0.0.1/postgres
name: shop
tables:
  products:
    keys: ["product:{id}"]
    tags: ["category:{category}"]
    filters: {product-ids: "{id}"}
