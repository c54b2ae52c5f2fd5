on: pull_request_target
permissions: {contents: read}
jobs:
  image:
    runs-on: ubuntu-latest
    env:
      REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
    steps:
      - run: echo "Building for ${{ github.event.pull_request.title }}"
