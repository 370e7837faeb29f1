# yaml-language-server: $schema=../docs/pipeline.schema.json
version: 1
name: shop-replica
from: postgresql://replicator:${file:/etc/outfall/shop.password}@prod/shop
to:
  - postgresql://loader@warehouse/shop
  - sqlite:/var/lib/outfall/shop.db
read: cdc
dead-letter: /var/lib/outfall/bad.ndjson
tables:
  orders:
    where: placed_at >= '2024-01-01'
  customers:
    exclude: password_hash
    mask: email
    rename: {zip: postcode}
