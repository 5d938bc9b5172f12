# One of RecBole's general or sequential models
name: recbole
model: BPR
params: {}               # the model's own settings, as in +recommender.params.embedding_size=32
history: 20              # the latest clicks that a sequential model sees
epochs: 200              # at most
patience: auto           # epochs without a better validation NDCG@5; auto: 5,000 steps, within 10 to 30 epochs
validation_users: 2000   # validate on a fixed sample of at most this many users
batch_size: 2048
learning_rate: 1.0e-3
weight_decay: 0.0
device: auto             # auto (a GPU if there is one), cpu, cuda or cuda:N
threads: 1               # CPU threads for training; another number may round differently
