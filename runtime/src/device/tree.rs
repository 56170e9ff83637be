//! The device objects that the application sees: root devices, and the sub-devices made from them.

use super::{Device, DeviceInfo};
use crate::object::drop_ancestors;
use crate::{Header, Result, ensure, error, object};
use opencl_sys as cl;
use std::sync::Arc;

pub struct DeviceNode {
    header: Header,
    pub driver: Box<dyn Device>,
    /// The device that this one was cut from, and how.
    pub origin: Option<(Arc<DeviceNode>, Partition)>,
}

object!(DeviceNode, "device", InvalidDevice);

/// A way to share out compute units.
#[derive(Clone, Debug)]
pub enum Partition {
    Equally(usize),
    ByCounts(Vec<usize>),
    ByAffinity(cl::cl_device_affinity_domain),
}

/// From the widest.
const AFFINITY_DOMAINS: [cl::cl_device_affinity_domain; 5] = [
    cl::CL_DEVICE_AFFINITY_DOMAIN_NUMA,
    cl::CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
    cl::CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
    cl::CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
    cl::CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
];

impl DeviceNode {
    pub fn root(driver: Box<dyn Device>) -> Arc<Self> {
        Arc::new(Self { header: Header::new::<Self>(), driver, origin: None })
    }

    pub fn info(&self) -> &DeviceInfo {
        self.driver.info()
    }

    /// This device, its parent, and so on up to its root.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.origin.as_ref().map(|(parent, _)| &**parent))
    }

    /// The root device that this one is a part of, or is.
    pub fn whole(self: &Arc<Self>) -> &Arc<Self> {
        std::iter::successors(Some(self), |device| device.origin.as_ref().map(|(parent, _)| parent))
            .last()
            .unwrap_or(self)
    }

    /// The position in `devices` of this device, or else of its nearest ancestor, whose programs it can run.
    pub fn position_in(&self, devices: &[Arc<Self>]) -> Option<usize> {
        self.lineage().find_map(|device| devices.iter().position(|listed| std::ptr::eq(&**listed, device)))
    }

    /// The affinity domains that cut the device in two or more, from the widest.
    fn dividing_domains(&self) -> impl Iterator<Item = cl::cl_device_affinity_domain> {
        AFFINITY_DOMAINS.into_iter().filter(|&domain| self.driver.partition_by_affinity(domain).len() > 1)
    }

    /// What [`Partition::ByAffinity`] can be given.
    pub fn affinity_domains(&self) -> cl::cl_device_affinity_domain {
        self.dividing_domains().fold(0, |all, domain| all | domain | cl::CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE)
    }

    pub fn partition(self: &Arc<Self>, mut partition: Partition) -> Result<Vec<Arc<Self>>> {
        let (units, most) = (self.info().compute_units as usize, self.info().max_sub_devices as usize);
        ensure!(most > 0, InvalidValue, "the device cannot be partitioned");
        let drivers = match partition {
            Partition::Equally(each) => {
                ensure!(each > 0, InvalidValue, "a sub-device cannot have 0 compute units");
                ensure!(each <= units, InvalidDevicePartitionCount, "the device has {units} compute units, not {each}");
                ensure!(
                    each < units,
                    DevicePartitionFailed,
                    "a sub-device of {each} compute units is the whole device"
                );
                self.driver.partition(&vec![each as u32; (units / each).min(most)])?
            }
            Partition::ByCounts(ref counts) => {
                let total = counts.iter().fold(0, |total: usize, &count| total.saturating_add(count));
                let fits = (1..=most).contains(&counts.len()) && total <= units;
                ensure!(fits, InvalidDevicePartitionCount, "{units} compute units cannot be shared out as {counts:?}");
                self.driver.partition(&Vec::from_iter(counts.iter().map(|&count| count as u32)))?
            }
            // A sub-device reports the domain that was used, even if "next partitionable" was asked for.
            Partition::ByAffinity(ref mut domain) => {
                let wanted = *domain;
                let is_wanted = |&own: &u64| [own, cl::CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE].contains(&wanted);
                let refusal = || error!(InvalidValue, "affinity domain {wanted:#x} does not divide the device");
                *domain = self.dividing_domains().find(is_wanted).ok_or_else(refusal)?;
                self.driver.partition_by_affinity(*domain)
            }
        };
        let node = |driver| {
            Arc::new(Self { header: Header::new::<Self>(), driver, origin: Some((self.clone(), partition.clone())) })
        };
        Ok(drivers.into_iter().map(node).collect())
    }
}

impl Drop for DeviceNode {
    fn drop(&mut self) {
        let parent = self.origin.take().map(|(parent, _)| parent);
        drop_ancestors(parent, |device| device.origin.as_ref().map(|(parent, _)| parent.clone()));
    }
}
