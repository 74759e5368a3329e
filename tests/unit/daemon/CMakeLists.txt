profd_test(daemon_test profd_daemon)
