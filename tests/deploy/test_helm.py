"""The chart, as a real kube-apiserver judges it."""

import json
import re
import subprocess

import pytest

from tests.kit import REPO, Litefit
from tests.kit.processes import free_address, run, running, tool
from tests.kit.server import ANY_PORT, Server, wait_for

CHART = REPO / "deploy" / "helm" / "litefit"
NAMESPACE = "farm"


def render(*settings):
    flags = [f"--set={setting}" for setting in settings]
    return run(tool("helm"), "template", "litefit", CHART, "-n", NAMESPACE, *flags)


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    """Gives what a namespace that demands restricted pods would store for a manifest, by kind."""
    folder = tmp_path_factory.mktemp("cluster")
    store, peer, api = (free_address() for _ in range(3))
    (folder / "tokens").write_text("secret,tester,1,system:masters\n")
    (folder / "kubeconfig").touch()
    run("openssl", "genrsa", "-out", folder / "key", "2048")
    etcd = [
        *(tool("etcd"), f"--data-dir={folder}/etcd", "--unsafe-no-fsync", "--log-level=error"),
        *(f"--{kind}-client-urls=http://{store}" for kind in ("listen", "advertise")),
        *(f"--{kind}-peer-urls=http://{peer}" for kind in ("listen", "initial-advertise")),
        f"--initial-cluster=default=http://{peer}",
    ]
    apiserver = [
        *(tool("kube-apiserver"), f"--etcd-servers=http://{store}", f"--cert-dir={folder}"),
        *(f"--{kind}-address=127.0.0.1" for kind in ("bind", "advertise")),
        *(f"--secure-port={api.split(':')[1]}", f"--token-auth-file={folder}/tokens"),
        *(f"--service-account-{kind}-file={folder}/key" for kind in ("key", "signing-key")),
        *("--service-account-issuer=test", "--endpoint-reconciler-type=none"),
    ]
    kubectl = [
        *(tool("kubectl"), f"--kubeconfig={folder}/kubeconfig", f"--cache-dir={folder}/cache"),
        *(f"--server=https://{api}", f"--certificate-authority={folder}/apiserver.crt"),
        *("--token=secret", "--warnings-as-errors"),
    ]

    def ready():
        return (
            subprocess.run([*kubectl, "get", "--raw=/readyz"], capture_output=True).stdout == b"ok"
        )

    def apply(manifest):
        stored = run(*kubectl, "create", "--dry-run=server", "-ojson", "-f-", input=manifest)
        items = json.loads("[" + stored.replace("}\n{", "},{") + "]")
        return {item["kind"]: item for item in items}

    with running(*etcd), running(*apiserver):
        wait_for(ready, "kube-apiserver", seconds=240)
        run(*kubectl, "create", "namespace", NAMESPACE)
        run(*kubectl, "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/warn=restricted")
        yield apply


def container(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]


def test_the_chart_is_clean_and_has_the_programs_version(litefit):
    run(tool("helm"), "lint", "--strict", CHART)
    version = litefit.run("--version").stdout.split()[1]
    assert f'image: "litefit:{version}"' in render()


def test_the_defaults_are_accepted(dry_run):
    objects = dry_run(render())
    kinds = {"Deployment", "Service", "Secret", "HorizontalPodAutoscaler", "PodDisruptionBudget"}
    assert set(objects) == kinds
    assert objects["Service"]["spec"]["clusterIP"] == "None"
    labels = objects["Deployment"]["spec"]["template"]["metadata"]["labels"]
    assert labels == objects["Service"]["spec"]["selector"]
    port = container(objects)["readinessProbe"]["grpc"]["port"]
    assert f"--health-listen=0.0.0.0:{port}" in container(objects)["args"]


def test_the_judge_refuses_a_pod_that_is_not_restricted(dry_run):
    with pytest.raises(RuntimeError, match="violate PodSecurity"):
        dry_run(render().replace("runAsNonRoot: true", "runAsNonRoot: false"))


def test_mutual_tls_without_the_extras_is_accepted(dry_run):
    off = [f"{part}.enabled=false" for part in ("token", "autoscaling", "disruptionBudget")]
    objects = dry_run(render("tls.existingSecret=certs", "tls.mutual=true", "replicas=3", *off))
    assert set(objects) == {"Deployment", "Service"}
    assert objects["Deployment"]["spec"]["replicas"] == 3
    assert "--tls-client-ca=/etc/litefit/tls/ca.crt" in container(objects)["args"]


def test_an_open_server_must_be_asked_for():
    with pytest.raises(RuntimeError, match="or insecure"):
        render("token.enabled=false")
    assert "--insecure" in render("token.enabled=false", "insecure=true")


def test_the_server_takes_the_charts_arguments(tmp_path):
    (tmp_path / "token").write_text("a-long-secret")
    text = re.sub(r"0\.0\.0\.0:\d+", ANY_PORT, render()).replace(
        "/etc/litefit/token", str(tmp_path)
    )
    flags = [word for flag in re.findall(r"- (--\S+)", text) for word in flag.split("=")]
    with Server(*flags) as server:
        assert Litefit(tmp_path, server.health_address).run("health").returncode == 0
