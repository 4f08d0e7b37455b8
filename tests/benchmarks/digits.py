"""A user's own network for 28 x 28 images, after LeNet."""

from torch import nn


class LeNet(nn.Module):
    def __init__(self, classes):
        super().__init__()
        layers = [nn.Unflatten(1, (1, 28, 28))]
        for given, made in ((1, 16), (16, 32)):
            layers += [nn.Conv2d(given, made, kernel_size=5), nn.ReLU(), nn.MaxPool2d(2)]
        self.features = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 4 * 4, 128), nn.ReLU())
        self.dropout, self.classifier = nn.Dropout(0.2), nn.Linear(128, classes)

    def forward(self, x):
        features = self.features(x)
        return features, self.classifier(self.dropout(features))


def network(inputs, classes):
    return LeNet(classes)
