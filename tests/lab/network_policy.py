"""Enforces NetworkPolicies with nftables, as a cluster's network plugin would: what they deny is dropped.

Usage: network_policy.py SERVER CA_FILE TOKENS_FILE RESOLVER_IP
"""

import json
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import Request, urlopen

Object = dict[str, Any]
Labels = dict[str, str]

SERVER, CA_FILE, TOKENS_FILE, RESOLVER_IP = sys.argv[1:]


class Pod(NamedTuple):
    namespace: str
    labels: Labels
    ip: str
    ports: list[Object]


# CoreDNS runs on the node, but policies name it as the pod that it is elsewhere.
RESOLVER = Pod("kube-system", {"k8s-app": "kube-dns"}, RESOLVER_IP, [])


class Mirror:
    """A collection of the API server's, kept current by a watch."""

    def __init__(self, query: str, changed: threading.Event) -> None:
        self.query, self.changed = query, changed
        self.objects: dict[str, Object] = {}
        threading.Thread(target=self.follow_forever, daemon=True).start()

    def items(self) -> list[Object]:
        return list(self.objects.values())

    def lines(self, parameters: str) -> Iterator[Object]:
        token = Path(TOKENS_FILE).read_text().split(",")[0]
        request = Request(f"{SERVER}{self.query}{parameters}", headers={"Authorization": f"Bearer {token}"})
        with urlopen(request, context=ssl.create_default_context(cafile=CA_FILE)) as response:
            yield from map(json.loads, response)

    def follow(self) -> None:
        (listing,) = self.lines("")
        self.objects = {item["metadata"]["uid"]: item for item in listing["items"]}
        self.changed.set()
        for event in self.lines(f"&watch=1&resourceVersion={listing['metadata']['resourceVersion']}"):
            if event["type"] == "ERROR":
                return
            uid = event["object"]["metadata"]["uid"]
            if event["type"] == "DELETED":
                self.objects.pop(uid, None)
            else:
                self.objects[uid] = event["object"]
            self.changed.set()

    def follow_forever(self) -> None:
        while True:
            try:
                self.follow()
            except (OSError, HTTPException, ValueError) as error:
                print(f"{self.query}: {error}", flush=True)
            time.sleep(1)


def selects(selector: Object, labels: Labels) -> bool:
    def holds(term: Object) -> bool:
        found = labels.get(term["key"]) in term["values"] if term.get("values") else term["key"] in labels
        return found == (term["operator"] in ("In", "Exists"))

    return selector.get("matchLabels", {}).items() <= labels.items() and all(map(holds, selector.get("matchExpressions", [])))


def networked(pods: list[Object]) -> Iterator[Pod]:
    for pod in pods:
        metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
        if "podIP" in status and not spec.get("hostNetwork") and status["phase"] in ("Pending", "Running"):
            ports = [port for container in spec["containers"] for port in container.get("ports", [])]
            yield Pod(metadata["namespace"], metadata.get("labels", {}), status["podIP"], ports)


def port_matches(rule: Object, server: Pod | None) -> Iterator[str]:
    if not rule.get("ports"):
        yield ""
    for entry in rule.get("ports", []):
        protocol, port = entry["protocol"].lower(), entry.get("port")
        if port is None:
            yield f"meta l4proto {protocol}"
        elif isinstance(port, int):
            yield f"{protocol} dport {port}" + (f"-{entry['endPort']}" if entry.get("endPort", port) > port else "")
        elif server:
            named = (own for own in server.ports if (own.get("name"), own["protocol"]) == (port, entry["protocol"]))
            yield from (f"{protocol} dport {own['containerPort']}" for own in named)


class Network(NamedTuple):
    pods: list[Pod]
    namespaces: dict[str, Labels]

    def peer_matches(self, peers: list[Object], home: str, field: str) -> Iterator[tuple[str, Pod | None]]:
        if not peers:
            yield "", None
            # A named port means another number on each pod.
            yield from ((f"{field} {pod.ip}", pod) for pod in self.pods if field == "ip daddr" and pod.ports)
        for peer in peers:
            if block := peer.get("ipBlock"):
                if ":" not in block["cidr"]:
                    yield " ".join([f"{field} {block['cidr']}", *(f"{field} != {c}" for c in block.get("except", []))]), None
                continue
            for pod in self.pods:
                if "namespaceSelector" in peer:
                    in_scope = selects(peer["namespaceSelector"], self.namespaces.get(pod.namespace, {}))
                else:
                    in_scope = pod.namespace == home
                if in_scope and selects(peer.get("podSelector", {}), pod.labels):
                    yield f"{field} {pod.ip}", pod

    def chain(self, policies: list[Object], direction: str) -> str:
        is_ingress = direction == "Ingress"
        own, other, peers = ("ip daddr", "ip saddr", "from") if is_ingress else ("ip saddr", "ip daddr", "to")
        allowed: set[str] = set()
        isolated: set[str] = set()
        for policy in policies:
            spec, home = policy["spec"], policy["metadata"]["namespace"]
            if direction not in spec["policyTypes"]:
                continue
            for pod in self.pods:
                if pod.namespace != home or not selects(spec.get("podSelector", {}), pod.labels):
                    continue
                isolated.add(f"{own} {pod.ip} drop")
                for rule in spec.get(direction.lower(), []):
                    for match, peer in self.peer_matches(rule.get(peers, []), home, other):
                        ports = port_matches(rule, pod if is_ingress else peer)
                        allowed.update(f"{own} {pod.ip} {match} {port} return" for port in ports)
        return "\n".join(["ct state established,related return", *sorted(allowed), *sorted(isolated)])

    def ruleset(self, policies: list[Object]) -> str:
        # These hooks come after kube-proxy's, so they see a pod's address and not its Service's.
        # The node's own connections, such as probes, pass neither.
        return f"""
            add table ip policies
            delete table ip policies
            table ip policies {{
                chain from_pods {{\n{self.chain(policies, "Egress")}\n}}
                chain to_pods {{\n{self.chain(policies, "Ingress")}\n}}
                chain between {{ type filter hook forward priority 10; jump from_pods; jump to_pods; }}
                chain to_node {{ type filter hook input priority 10; jump from_pods; }}
            }}
        """


def main() -> None:
    changed = threading.Event()
    policies = Mirror("/apis/networking.k8s.io/v1/networkpolicies?", changed)
    pods = Mirror("/api/v1/pods?fieldSelector=spec.nodeName%3Dlab", changed)
    namespaces = Mirror("/api/v1/namespaces?", changed)
    applied = ""
    while changed.wait():
        changed.clear()
        labels = {item["metadata"]["name"]: item["metadata"]["labels"] for item in namespaces.items()}
        ruleset = Network([RESOLVER, *networked(pods.items())], labels).ruleset(policies.items())
        if ruleset != applied and subprocess.run(["nft", "-f", "-"], input=ruleset, text=True, check=False).returncode == 0:
            applied = ruleset
        time.sleep(0.3)


if __name__ == "__main__":
    main()
