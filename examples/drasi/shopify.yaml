# A shop's products. The key goes in a header, and paging is by Link header with opaque tokens.
# PRODUCTS_URL is https://SHOP.myshopify.com/admin/api/VERSION/products.json
endpoints:
  - url: ${PRODUCTS_URL}
    auth: { type: api-key, location: header, name: X-Shopify-Access-Token, value_env: SHOPIFY_TOKEN }
    pagination: { type: link-header, page_size_param: limit, page_size: 250 }
    response:
      itemsPath: $.products
      mappings:
        - elementType: node
          template:
            id: "{{item.id}}"
            labels: [Product]
            properties:
              title: "{{item.title}}"
              price: "{{item.variants.0.price}}"
