# KDA (Wang et al., TOIS 2021), with an item's group as its category
name: kda
embedding_size: 64
history: 20              # the latest clicks that the model sees
layers: 1
heads: 4
dropout: 0.0
epochs: 200              # at most
patience: auto           # epochs without a better validation NDCG@5; auto: 5,000 steps, within 10 to 30 epochs
validation_users: 2000   # validate on a fixed sample of at most this many users
batch_size: auto         # auto: 256, or a thousandth of the examples if that is more
learning_rate: 1.0e-3
weight_decay: 1.0e-6
device: auto             # auto (a GPU if there is one), cpu, cuda or cuda:N
threads: 1               # CPU threads for training; another number may round differently
