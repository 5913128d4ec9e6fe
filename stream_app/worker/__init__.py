"""The Faust worker: Kafka's group protocol hands out partitions, and a crew runs the stages for them."""
