#!/usr/bin/env bash
# Runs a command beside a one-node Slurm cluster on loopback, and stops the cluster however the command ends.
set -euo pipefail
PATH=$PATH:/usr/sbin

if ! type munged slurmctld slurmd sbatch >/dev/null 2>&1; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    munge slurm-client slurmctld slurmd
fi

home=$(mktemp -d /tmp/studyspec-slurm.XXXXXX)
export SLURM_CONF=$home/slurm.conf STUDYSPEC_TEST_CLUSTER=$home
daemons=()

eventually() {
  for _ in $(seq 150); do "$@" && return; sleep 0.2; done
  return 1
}
is_idle() { [ "$(sinfo --noheader --partition main --format %T 2>/dev/null)" = idle ]; }
is_empty() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }

stop() {
  set +e
  if [ -n "${started:-}" ]; then
    scancel --me --full --signal KILL 2>/dev/null
    scancel --me
    eventually is_empty
  fi
  kill "${daemons[@]}"
  wait
  rm -rf "$home"
}
trap stop EXIT
trap 'exit 130' INT TERM

read -r controller_port node_port < <(python3 -c '
import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')

chmod 711 "$home"
mkdir "$home/state" "$home/spool"
(umask 077; head -c 128 /dev/urandom >"$home/munge.key")
# Stand-ins, which Slurm hands out like GPUs. They must be character devices.
ln -s /dev/null "$home/gpu0"
ln -s /dev/zero "$home/gpu1"
echo "Name=gpu File=$home/gpu[0-1]" >"$home/gres.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=studyspec
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES PriorityTier=1
PartitionName=cancelling Nodes=localhost PriorityTier=1 PreemptMode=CANCEL
PartitionName=urgent Nodes=localhost PriorityTier=2
CONF

# In sessions of their own, the daemons outlast Ctrl-C and can still cancel the jobs.
daemon() {
  setsid "$@" >"$home/$1.log" 2>&1 &
  daemons+=($!)
}
daemon munged --foreground --socket "$home/munge.socket" --key-file "$home/munge.key" \
  --pid-file "$home/munged.pid" --seed-file "$home/munged.seed" --origin 127.0.0.1
eventually test -S "$home/munge.socket" || { cat "$home/munged.log"; exit 1; }
daemon slurmctld -D
daemon slurmd -D -N localhost
eventually is_idle || { tail -n 20 "$home"/*.log; exit 1; }
started=yes

"$@"
