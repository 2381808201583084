#!/usr/bin/env bash
# Run a command beside a one-node Slurm of its own, on loopback, with a fake GPU.
# Needs Debian's slurmctld, slurmd, slurm-client and munge.
set -euo pipefail
export PATH="$PATH:/usr/sbin"
directory=$(mktemp -d)
daemons=()
trap 'scancel --me || true; sleep 2; kill "${daemons[@]}"; wait; rm -rf "$directory"' EXIT
node=$(hostname -s)
export SLURM_CONF="$directory/slurm.conf" THESIS_LIB_TEST_SLURM=1

cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$directory/munge.socket,cred_expire=5
StateSaveLocation=$directory/state
SlurmdSpoolDir=$directory/spool
SlurmctldPidFile=$directory/slurmctld.pid
SlurmdPidFile=$directory/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=2
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192 Gres=gpu:1
PartitionName=test Nodes=ALL Default=YES
END
echo "Name=gpu File=/dev/zero" > "$directory/gres.conf"

mungekey --create --keyfile "$directory/munge.key"
munged --foreground --force --key-file "$directory/munge.key" --socket "$directory/munge.socket" \
  --pid-file "$directory/munge.pid" --seed-file "$directory/munge.seed" 2> "$directory/munge.log" &
daemons+=($!)
sleep 1
for daemon in slurmctld slurmd; do
  "$daemon" -D > "$directory/$daemon.log" 2>&1 &
  daemons+=($!)
done
if ! timeout 60 sh -c 'until [ "$(sinfo --noheader --format=%T)" = idle ]; do sleep 1; done'; then
  tail "$directory"/*.log
  exit 1
fi
"$@"
