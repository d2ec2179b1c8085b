# Two checks against published results. config/mnist-TASK.yaml names the models of each.

from crosswire.pipeline.mnist import Mnist

MNIST = Mnist(STUDY)


wildcard_constraints:
    task="autoencoder|classifier",
    model=r"[\w-]+",


rule mnist_train:
    input:
        planned("mnist_train", MNIST.train, final=True),
    output:
        "results/mnist/{task}/{model}/{seed}.{key}.npz",
    log:
        "logs/mnist/{task}/{model}/{seed}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("mnist_train")
    resources:
        **needs("mnist_train", gpu=True),
    params:
        recipe("mnist_train"),
    script:
        "../scripts/mnist_train.py"


rule mnist_table:
    input:
        planned("mnist_table", MNIST.table),
    output:
        table="results/mnist/{task}.csv",
        markdown="results/mnist/{task}.md",
        latex="results/mnist/{task}.tex",
        for_page="results/mnist/{task}.json",
    log:
        "logs/mnist/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("mnist_table"),
    params:
        recipe("mnist_table"),
    script:
        "../scripts/mnist_table.py"
