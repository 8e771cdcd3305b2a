"""Work pools, whose workers run the deployments on other machines."""

from collections.abc import Sequence
from contextlib import suppress

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker


def deploy_to_pools(deployments: Sequence[RunnerDeployment]) -> list[str]:
    """Register the deployments, creating those of their pools that don't exist. Returns the pools' names."""
    pools = sorted({one.work_pool_name for one in deployments if one.work_pool_name})
    # Prefect's own command for this would have the server fetch a list of worker types from the internet.
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client:
        for name in pools:
            with suppress(ObjectAlreadyExists):
                client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
    for deployment in deployments:
        deployment.apply()
    return pools
