import pytest

SERVERS = ["mariadb", "postgres", "redis", "zookeeper", "etcd", "consul"]


@pytest.fixture(params=SERVERS)
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mariadb", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def file_store(tmp_path):
    return f"file://{tmp_path}/store"


@pytest.fixture(params=["file", *SERVERS])
def store(request, file_store):
    """The URL of each kind of store."""
    return file_store if request.param == "file" else request.getfixturevalue(request.param).url
